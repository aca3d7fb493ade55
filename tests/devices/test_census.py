import subprocess
import sys

# In a process of its own, since a census observes the stand-in for CuPy from then on.
CODE = """
import benchmarks.census, wsdgpu
from wsdgpu import sample
benchmarks.census.price_launch = lambda kernel, count, arguments, run: (count, run())  # Real prices need a compile.
census = benchmarks.census.Census()
wsdgpu.train(sample.LABELED, sample.UNLABELED, device=census.device, stopwatch=census.stopwatch)
print(*census.fitting.launches)
print(*census.rest.launches)
"""


def test_a_census_tells_fitting_from_the_rest():
    run = subprocess.run([sys.executable, "-c", CODE], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    fitting, rest = (line.split() for line in run.stdout.splitlines())
    assert "dual_fit" in fitting and "dual_fit" not in rest
    assert "tagger_tag_sentences" in rest and "tagger_tag_sentences" not in fitting
