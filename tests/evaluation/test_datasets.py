from wsdgpu.evaluation.datasets import Datasets


def test_senseval2s_key_is_the_one_nearest_to_its_test_file(tmp_path):
    names = ["basque/key", "basque/sensemap", "english/key", "english/sensemap"]
    for name in [*names, "english/train/eng-lex-sample.training.xml", "english/test/eng-lex-samp.evaluation.xml"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "english/loop").symlink_to(tmp_path)
    sample = Datasets(tmp_path).senseval2()
    assert (sample.key, sample.sensemap) == (tmp_path / "english/key", tmp_path / "english/sensemap")
