from wsdgpu.cli.main import main

raise SystemExit(main())
