# What benchmarks/familiar.py adds to students.yaml.
sources:
  clinc/train_10/seq.in:
    url: https://raw.githubusercontent.com/jianguoz/Few-Shot-Intent-Detection/fa9553312b1dba54b1be0aae2d30b13171f898e5/Datasets/CLINC150/train_10/seq.in
    sha256: f03385d063e5139723aeb94cc1014409d87aecd19bab46a301d025c2e012fa9d
  clinc/train_10/label:
    url: https://raw.githubusercontent.com/jianguoz/Few-Shot-Intent-Detection/fa9553312b1dba54b1be0aae2d30b13171f898e5/Datasets/CLINC150/train_10/label
    sha256: 5e35540a477d0d255dbc7a99b352ca276fb6cc2e52b21b3f5c26f9cec8d0d647
  clinc/oos/test/seq.in:
    url: https://raw.githubusercontent.com/jianguoz/Few-Shot-Intent-Detection/fa9553312b1dba54b1be0aae2d30b13171f898e5/Datasets/CLINC150/oos/test/seq.in
    sha256: 5602a8ce5239fe5f44d121f3b56c7bd42345ca60fa52c1f696b98ced108fc0d2
  clinc/oos/test/label:
    url: https://raw.githubusercontent.com/jianguoz/Few-Shot-Intent-Detection/fa9553312b1dba54b1be0aae2d30b13171f898e5/Datasets/CLINC150/oos/test/label
    sha256: 76511ff731744ba700867c09ce1d07661ee5266c6ea269b2209f4310555d68b1

tasks:
  clinc:
    train: data/raw/clinc/train_10/{column}
    also_test:  # A test set needs a known class. Its score is not read.
      out-of-scope: {files: "data/raw/clinc/oos/test/{column}", labels: {oos: balance}}

tables:
  familiar: {tasks: [clinc], models: [baseline, minilm-probe, mpnet-probe]}
