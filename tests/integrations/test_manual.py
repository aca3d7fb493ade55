import pytest

import test_docs


def test_the_examples_print_what_follows_them(installed_entry_point, tmp_path):
    pytest.importorskip("spacy", reason="needs the spacy extra")
    test_docs.test_examples_print_what_follows_them("docs/integrations.md", tmp_path)
