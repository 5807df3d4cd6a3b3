# The data of `make bench-entities`.
suites: [replications]

sources:
  # CrossNER: Liu et al. (MIT).
  crossner/ai/train.txt:
    url: https://raw.githubusercontent.com/zliucr/CrossNER/2e7ba2a7798c961e3f29fbc51252c5a8d40224bf/ner_data/ai/train.txt
    sha256: 484217a660f52927bd5157507c22fc103b36306364329f62f80fc8acb897b187
  crossner/ai/dev.txt:
    url: https://raw.githubusercontent.com/zliucr/CrossNER/2e7ba2a7798c961e3f29fbc51252c5a8d40224bf/ner_data/ai/dev.txt
    sha256: b47ffda6de5901a454a873feac1bebe782e54ce7edf9deb729cab3d769212eee
  crossner/ai/test.txt:
    url: https://raw.githubusercontent.com/zliucr/CrossNER/2e7ba2a7798c961e3f29fbc51252c5a8d40224bf/ner_data/ai/test.txt
    sha256: 7595ad386e0a98067100fe47f86811b38867a236011fee97cfaa90f778c37bcf
  crossner/politics/train.txt:
    url: https://raw.githubusercontent.com/zliucr/CrossNER/2e7ba2a7798c961e3f29fbc51252c5a8d40224bf/ner_data/politics/train.txt
    sha256: 1d8be31abb58463349496fe21b13d70114cf015294a9ff9cce77af9b83e8aa84
  crossner/politics/dev.txt:
    url: https://raw.githubusercontent.com/zliucr/CrossNER/2e7ba2a7798c961e3f29fbc51252c5a8d40224bf/ner_data/politics/dev.txt
    sha256: 4f1f30eb832f4c5fe474f67ca45e875d863bddf0bbe432262d272ef13639fa8f
  crossner/politics/test.txt:
    url: https://raw.githubusercontent.com/zliucr/CrossNER/2e7ba2a7798c961e3f29fbc51252c5a8d40224bf/ner_data/politics/test.txt
    sha256: 05cadc5e129d394f7f92b4a052cf4b6ea4c60878d32a833e500cf046c297455f
  crossner/science/train.txt:
    url: https://raw.githubusercontent.com/zliucr/CrossNER/2e7ba2a7798c961e3f29fbc51252c5a8d40224bf/ner_data/science/train.txt
    sha256: 8f6a26096cc7be6790b5790bf5f5b5c8928d8b73d4632e7d45dc8bffad0504ac
  crossner/science/dev.txt:
    url: https://raw.githubusercontent.com/zliucr/CrossNER/2e7ba2a7798c961e3f29fbc51252c5a8d40224bf/ner_data/science/dev.txt
    sha256: 87ec141c7b41b3b52ec861737c4030d65c6e53954ed3d8106baca8603bbf8f24
  crossner/science/test.txt:
    url: https://raw.githubusercontent.com/zliucr/CrossNER/2e7ba2a7798c961e3f29fbc51252c5a8d40224bf/ner_data/science/test.txt
    sha256: 3616d59d4d2b9dbf4c1126f8d8ba47ff97886223c95f93649bfd527343e64ced

tasks:
  ai: {kind: spans, language: en, train: data/raw/crossner/ai/train.txt, dev: data/raw/crossner/ai/dev.txt, test: data/raw/crossner/ai/test.txt}
  politics: {kind: spans, language: en, train: data/raw/crossner/politics/train.txt, dev: data/raw/crossner/politics/dev.txt, test: data/raw/crossner/politics/test.txt}
  science: {kind: spans, language: en, train: data/raw/crossner/science/train.txt, dev: data/raw/crossner/science/dev.txt, test: data/raw/crossner/science/test.txt}
