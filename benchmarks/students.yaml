# The tasks and models of the works `students` and `span-students` of `make bench`.
suites: [few-shot]

sources:
  # banking77: Casanueva et al. (CC BY 4.0). CLINC150: Larson et al. (CC BY 3.0). Both are a third party's copies.
  banking77-shots/train/seq.in:
    url: https://raw.githubusercontent.com/jianguoz/Few-Shot-Intent-Detection/fa9553312b1dba54b1be0aae2d30b13171f898e5/Datasets/BANKING77/train/seq.in
    sha256: 89a1efb29a2a306e9bb7bcfd0d1ce6b52fa68cb8fdd3ba55cf47d9313f234bda
  clinc/train/seq.in:
    url: https://raw.githubusercontent.com/jianguoz/Few-Shot-Intent-Detection/fa9553312b1dba54b1be0aae2d30b13171f898e5/Datasets/CLINC150/train/seq.in
    sha256: 637f470c113c1260399ae220937798b56039ec7193c695ef1599fc351493dc9c
  clinc/train/label:
    url: https://raw.githubusercontent.com/jianguoz/Few-Shot-Intent-Detection/fa9553312b1dba54b1be0aae2d30b13171f898e5/Datasets/CLINC150/train/label
    sha256: 6a6dce260a6d1e9fe9381da99c832698478777acf8e3b76175957d2cbbcb30dd
  clinc/valid/seq.in:
    url: https://raw.githubusercontent.com/jianguoz/Few-Shot-Intent-Detection/fa9553312b1dba54b1be0aae2d30b13171f898e5/Datasets/CLINC150/valid/seq.in
    sha256: 9ee7c2988de8d3415bfd272f3c0857c615162b5e2f8cdee0c13127003418d47c
  clinc/valid/label:
    url: https://raw.githubusercontent.com/jianguoz/Few-Shot-Intent-Detection/fa9553312b1dba54b1be0aae2d30b13171f898e5/Datasets/CLINC150/valid/label
    sha256: 9fe73d0ea52a8697da08e8f6a62cecfd54ede4e1114f591d3f66e9518fcb7ccd
  clinc/test/seq.in:
    url: https://raw.githubusercontent.com/jianguoz/Few-Shot-Intent-Detection/fa9553312b1dba54b1be0aae2d30b13171f898e5/Datasets/CLINC150/test/seq.in
    sha256: aa1ce72b5dd7e3ac7b60d35dc0e59ce481f80c1714733ba4d792c54d0b2d88d1
  clinc/test/label:
    url: https://raw.githubusercontent.com/jianguoz/Few-Shot-Intent-Detection/fa9553312b1dba54b1be0aae2d30b13171f898e5/Datasets/CLINC150/test/label
    sha256: 23305bdd8312f289c70290db66ae8c51d19b6b8d2cc4130a744c4cc97cda06a6
  # TweetEval's emotion: Barbieri et al., from Mohammad et al.
  emotion/train_text.txt:
    url: https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/emotion/train_text.txt
    sha256: 2c62f67aeb3eac1aea0e5a9c3d0f4bc337992581f3f858061786a1fb4d79d95e
  emotion/train_labels.txt:
    url: https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/emotion/train_labels.txt
    sha256: 987e767d8679e18abdf7de37a6d2bcd0a40a296ddd704e8d515cf0e3033c8d9c
  emotion/val_text.txt:
    url: https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/emotion/val_text.txt
    sha256: e2e30c86b8cbb97944d6543aedc06eace3bb275cb2f381aba787b838b4f23ca5
  emotion/val_labels.txt:
    url: https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/emotion/val_labels.txt
    sha256: 313730630160b7e0a6b4235b800c76683f4aeeb72d094eb69646630cd5cfe338
  emotion/test_text.txt:
    url: https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/emotion/test_text.txt
    sha256: 7e1070f5d3e3fcece5bc73680bff9981e90d8f7b2f1009bfe7a01d059d1c6091
  emotion/test_labels.txt:
    url: https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/emotion/test_labels.txt
    sha256: 245072348c711961785be6d395997f97cf7fcda3effeae7805664171dc75f913

tasks:
  banking77-10: {unlabelled: data/raw/banking77-shots/train/seq.in}
  clinc: &english
    kind: classification
    language: en
    metric: accuracy
    train: data/raw/clinc/train/{column}
    dev: data/raw/clinc/valid/{column}
    test: data/raw/clinc/test/{column}
    columns: {text: seq.in, label: label}
  emotion:
    <<: *english
    train: data/raw/emotion/train_{column}.txt
    dev: data/raw/emotion/val_{column}.txt
    test: data/raw/emotion/test_{column}.txt
    columns: {text: text, label: labels}

models:
  student: {method: student, teacher: minilm-probe}
  student-alone: {method: student, teacher: minilm-probe, defer: false}
  span-student: {method: student, teacher: best-zh-spans}

tables:
  students:
    tasks: [banking77-10, clinc, emotion]
    models: [minilm-probe, student, student-alone]
    layout: tasks-across
  span-students:
    tasks: [baidu]
    models: [best-zh-spans, span-student]
    seq_lens: [256]
    recipe: picking
