# The catalogue. Add to it, or change single keys, with --configfile mine.yaml.
# docs/configuration.md describes every key.

default: [sample-targets]
mirror: null

# Downloads, by their path inside data/raw or the mirror.
# COTE: Li et al. 2018, from lsvih/chinese-customer-review (MIT).
sources:
  cote/mafengwo/train.txt:
    url: https://raw.githubusercontent.com/lsvih/chinese-customer-review/c1d68637f5fc1486a2483d58083669baaae7bd9d/mafengwo/train.txt
    rows: 41253
  cote/mafengwo/test.txt:
    url: https://raw.githubusercontent.com/lsvih/chinese-customer-review/c1d68637f5fc1486a2483d58083669baaae7bd9d/mafengwo/test.txt
    sha256: c98d3be9ea46749f0022e9a11522f1f8e96f44e730e2113cf15ef882cd1a63ae
  cote/baidu/train.txt:
    url: https://raw.githubusercontent.com/lsvih/chinese-customer-review/c1d68637f5fc1486a2483d58083669baaae7bd9d/baidu/train.txt
    sha256: be9d2093ca923a52dc9d3f9631a4ecafbbd9a39fef639fd4678815bac2e26054
  cote/baidu/test.txt:
    url: https://raw.githubusercontent.com/lsvih/chinese-customer-review/c1d68637f5fc1486a2483d58083669baaae7bd9d/baidu/test.txt
    sha256: 662abdddee1d7f46b8ce65caeb3f37370f322bbb9dba39ff71c5fda59b0aa2e1
  cote/dianping/train.txt:
    url: https://raw.githubusercontent.com/lsvih/chinese-customer-review/c1d68637f5fc1486a2483d58083669baaae7bd9d/dianping/train.txt
    rows: 25258
  cote/dianping/test.txt:
    url: https://raw.githubusercontent.com/lsvih/chinese-customer-review/c1d68637f5fc1486a2483d58083669baaae7bd9d/dianping/test.txt
    sha256: 927508ac46e6b88657bc533488db283a3a44400978334c9988618a149069152e

tasks:
  mafengwo:
    title: Mafengwo
    kind: spans
    language: zh
    train: data/raw/cote/mafengwo/train.txt
    test: data/raw/cote/mafengwo/test.txt
    dev_from: test
    dev_size: 5893
    columns: {text: s, target: ot}
    note: >-
      The study does not say how it divided its held-out reviews, so dev and test have its
      sizes but need not have its rows.
  mafengwo-30:
    title: Mafengwo-30
    kind: spans
    language: zh
    files: data/raw/cote/mafengwo/test.txt
    split: [12376, 1768, 3537]
    merge: false
    columns: {text: s, target: ot}
    note: >-
      All three splits are cut from the published test file, which leaves 30% of the study's
      training size. The study trained 80 epochs at batch 512.
  baidu:
    title: Baidu
    kind: spans
    language: zh
    train: data/raw/cote/baidu/train.txt
    test: data/raw/cote/baidu/test.txt
    columns: {text: s, target: ot}
  dianping:
    title: Dianping
    kind: spans
    language: zh
    train: data/raw/cote/dianping/train.txt
    test: data/raw/cote/dianping/test.txt
    columns: {text: s, target: ot}
  sample-targets:
    title: Sample travel reviews
    kind: spans
    language: zh
    files: "sample:crawl/{site}.csv"
    columns: {text: comments, target: poi}
    clean: true
    note: The sample is model-written and model-labelled; it is no benchmark.

corpora:
  # The study's corpus. It is not free to pass on: put your copy at this path, and add
  # `sogou` to vectors.word2vec.corpora.
  sogou:
    title: Sogou news
    files: data/raw/sogou/*.dat
    format: sogou

vectors:
  word2vec:
    corpora: [task]
    dimensions: 400

models:
  baseline:
    title: Baseline
    baseline: true
  bilstm-crf:
    title: BiLSTM-CRF
    encoder: characters
    context: bilstm
    output: crf
    recipe: opinion-targets
  word2vec-bilstm-crf:
    title: Word2Vec-BiLSTM-CRF
    encoder: word2vec
    context: bilstm
    output: crf
    recipe: opinion-targets
  bert-bilstm-crf:
    title: BERT-BiLSTM-CRF
    encoder: google-bert/bert-base-chinese@8f23c25b06e129b6c986331a13d8d025a92cf0ea
    frozen: true
    context: bilstm
    output: crf
    recipe: opinion-targets
  roberta-bilstm-crf:
    title: RoBERTa-BiLSTM-CRF
    encoder: hfl/chinese-roberta-wwm-ext@5c58d0b8ec1d9014354d691c538661bf00bfdb44
    frozen: true
    context: bilstm
    output: crf
    recipe: opinion-targets
  xlmr-bilstm-crf:
    title: XLM-R-BiLSTM-CRF
    encoder: FacebookAI/xlm-roberta-base@e73636d4f797dec63c3081bb6ed5c7b0bb3f2089
    frozen: true
    context: bilstm
    output: crf
    recipe: opinion-targets

recipes:
  opinion-targets: {epochs: 80, batch_size: 512, learning_rates: [3e-3], dropout: 0.3}
  two-cores: {epochs: 8, batch_size: 64}
  sample: {epochs: 12, batch_size: 8}

tables:
  mafengwo: &mafengwo
    tasks: [mafengwo]
    models: [bilstm-crf, word2vec-bilstm-crf, bert-bilstm-crf, roberta-bilstm-crf]
    seq_lens: [50, 70, 100]
  mafengwo-len50: {<<: *mafengwo, seq_lens: [50]}
  mafengwo-len70: {<<: *mafengwo, seq_lens: [70]}
  mafengwo-len100: {<<: *mafengwo, seq_lens: [100]}
  mafengwo-30:
    tasks: [mafengwo-30]
    models: [baseline, bilstm-crf, word2vec-bilstm-crf, bert-bilstm-crf, xlmr-bilstm-crf]
    seq_lens: [50, 70, 100]
    recipe: two-cores
  mafengwo-30-len100:
    tasks: [mafengwo-30]
    models: [baseline, bilstm-crf, word2vec-bilstm-crf, bert-bilstm-crf, xlmr-bilstm-crf]
    seq_lens: [100]
    recipe: two-cores
  sample-targets:
    tasks: [sample-targets]
    models: [baseline, bilstm-crf, word2vec-bilstm-crf, bert-bilstm-crf]
    seq_lens: [100]
    recipe: sample
