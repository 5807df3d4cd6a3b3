# What each study ran. A figure of published.csv is printed only beside a task and a model
# that still match these entries, whatever the catalogue calls them.

opinion-targets:
  summary: >-
    Published figures are those of Li, Yu and Shen, who trained 80 epochs at batch 512, took
    their word vectors from Sogou news and did not name their RoBERTa checkpoint.
  sources:
    cote/mafengwo/train.txt:
      url: https://raw.githubusercontent.com/lsvih/chinese-customer-review/c1d68637f5fc1486a2483d58083669baaae7bd9d/mafengwo/train.txt
      rows: 41253
    cote/mafengwo/test.txt:
      url: https://raw.githubusercontent.com/lsvih/chinese-customer-review/c1d68637f5fc1486a2483d58083669baaae7bd9d/mafengwo/test.txt
      sha256: c98d3be9ea46749f0022e9a11522f1f8e96f44e730e2113cf15ef882cd1a63ae
  tasks:
    mafengwo:
      kind: spans
      language: zh
      train: data/raw/cote/mafengwo/train.txt
      test: data/raw/cote/mafengwo/test.txt
      dev_from: test
      dev_size: 5893
      columns: {text: s, target: ot}
  models:
    bilstm-crf: {encoder: characters, context: bilstm, output: crf}
    word2vec-bilstm-crf: {encoder: word2vec, context: bilstm, output: crf}
    bert-bilstm-crf:
      {encoder: google-bert/bert-base-chinese, frozen: true, context: bilstm, output: crf}
    roberta-bilstm-crf:
      {encoder: hfl/chinese-roberta-wwm-ext, frozen: true, context: bilstm, output: crf}
