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
  vectors:
    word2vec: {dimensions: 400}
  models:
    bilstm-crf: {encoder: characters, context: bilstm, output: crf}
    word2vec-bilstm-crf: {encoder: word2vec, context: bilstm, output: crf}
    bert-bilstm-crf:
      {encoder: google-bert/bert-base-chinese, frozen: true, context: bilstm, output: crf}
    roberta-bilstm-crf:
      {encoder: hfl/chinese-roberta-wwm-ext, frozen: true, context: bilstm, output: crf}

bamibert:
  summary: >-
    Published figures are those of Nguyen et al., who trained 30 epochs at batch 32 and chose
    among three learning rates.
  sources:
    phoner/train_syllable.json:
      url: https://raw.githubusercontent.com/VinAIResearch/PhoNER_COVID19/9af190aa76adcfad0a2d14fab9bcab2b252c9c2e/data/syllable/train_syllable.json
      sha256: fb4097f6ac956a03e484319898db0dafc7283c135cd7888f803ad26a5a253419
    phoner/dev_syllable.json:
      url: https://raw.githubusercontent.com/VinAIResearch/PhoNER_COVID19/9af190aa76adcfad0a2d14fab9bcab2b252c9c2e/data/syllable/dev_syllable.json
      sha256: c74393fb5d1547d51ddda175830892ca62a7efa2d93291b21a35cb21bfee612e
    phoner/test_syllable.json:
      url: https://raw.githubusercontent.com/VinAIResearch/PhoNER_COVID19/9af190aa76adcfad0a2d14fab9bcab2b252c9c2e/data/syllable/test_syllable.json
      sha256: 4b677028d6db5e1dab74d727d88b719454da60cfeaba681d9ee401fc83b04c77
    visfd/UIT-ViSFD.zip:
      url: https://raw.githubusercontent.com/LuongPhan/UIT-ViSFD/4b11ec2e4e97839600e6035b49d1645c79023354/UIT-ViSFD.zip
      sha256: d3c068814d23b11473c6bf774a81ffe1916b304501ac10e0c99fcd15f11a16a8
    vispam/vispamdetection_dataset.zip:
      url: https://raw.githubusercontent.com/sonlam1102/vispamdetection/e5ee5ef4d289fcee92e92109fee3de8310f05213/dataset/vispamdetection_dataset.zip
      sha256: 8a996af1150dacef142587c118abc03d7fa54111bdc8cf60bfef6e38351a1e55
  tasks:
    vinli:
      kind: classification
      language: vi
      train: data/raw/vinli/UIT_ViNLI_1.0_train.jsonl
      dev: data/raw/vinli/UIT_ViNLI_1.0_dev.jsonl
      test: data/raw/vinli/UIT_ViNLI_1.0_test.jsonl
      columns: {text: sentence1, text_pair: sentence2, label: gold_label}
      labels: [entailment, contradiction, neutral, other]
    phoner:
      kind: spans
      language: vi
      train: data/raw/phoner/train_syllable.json
      dev: data/raw/phoner/dev_syllable.json
      test: data/raw/phoner/test_syllable.json
      columns: {tokens: words}
    vsfc-sentiment:
      kind: classification
      language: vi
      train: "data/raw/vsfc/train/{column}.txt"
      dev: "data/raw/vsfc/dev/{column}.txt"
      test: "data/raw/vsfc/test/{column}.txt"
      columns: {text: sents, label: sentiments}
      labels: {0: negative, 1: neutral, 2: positive}
    vsfc-topic:
      kind: classification
      language: vi
      train: "data/raw/vsfc/train/{column}.txt"
      dev: "data/raw/vsfc/dev/{column}.txt"
      test: "data/raw/vsfc/test/{column}.txt"
      columns: {text: sents, label: topics}
      labels: {0: lecturer, 1: program, 2: facility, 3: others}
    vispam:
      kind: classification
      language: vi
      train: data/raw/vispam/vispamdetection_dataset.zip/dataset/train.csv
      dev: data/raw/vispam/vispamdetection_dataset.zip/dataset/dev.csv
      test: data/raw/vispam/vispamdetection_dataset.zip/dataset/test.csv
      columns: {text: Comment, label: SpamLabel}
    visfd:
      kind: aspects
      language: vi
      train: data/raw/visfd/UIT-ViSFD.zip/Train.csv
      dev: data/raw/visfd/UIT-ViSFD.zip/Dev.csv
      test: data/raw/visfd/UIT-ViSFD.zip/Test.csv
      columns: {text: comment, aspects: label}
    absa-hotel:
      kind: aspects
      language: vi
      train: data/raw/absa/hotel/train.txt
      dev: data/raw/absa/hotel/dev.txt
      test: data/raw/absa/hotel/test.txt
    absa-restaurant:
      kind: aspects
      language: vi
      train: data/raw/absa/restaurant/train.txt
      dev: data/raw/absa/restaurant/dev.txt
      test: data/raw/absa/restaurant/test.txt
  models:
    bamibert: {encoder: Qualcomm-AI-Research/BamiBERT}
    videberta: {encoder: Fsoft-AIC/videberta-base, segmenter: rdrsegmenter}
    visobert: {encoder: uitnlp/visobert}
    xlmr: {encoder: FacebookAI/xlm-roberta-base}
    phobert: {encoder: vinai/phobert-base, segmenter: rdrsegmenter}

# These studies name their entries in a suite, which stays as shipped when a config changes them.
transformers: &transformers
  cited_as: transformers
  summary: >-
    The published GLUE figures are from the README of the text-classification example of
    transformers. It trained one seed on all training rows and kept the last epoch. We follow its
    settings, which have no warm-up or weight decay, but train on nine tenths.
  suite: glue-small
  tasks: [cola, stsb, mrpc, rte]
  models: [bert-base-cased]

transformers-on-the-hub:
  <<: *transformers
  suite: glue
  tasks:
    [glue-cola, glue-sst2, glue-mrpc, glue-stsb, glue-qqp, glue-mnli, glue-qnli, glue-rte, glue-wnli]

tweeteval:
  cited_as: TweetEval
  summary: >-
    TweetEval's figure is from the README of cardiffnlp/tweeteval, which gives no recipe, so we use
    that of GLUE.
  suite: replications
  tasks: [tweeteval-emotion]
  models: [roberta-base]

nusabert:
  cited_as: NusaBERT
  summary: >-
    The README of LazarusNLP/NusaBERT lists XLM-R on NusaX and FacQA among earlier models, so we use
    the recipes that it gives for its own, with 3 of FacQA's 10 epochs. FacQA's figure is a tagger's
    F1 over exact spans, to which our exact match is only the nearest metric.
  suite: replications
  tasks: [nusax-ind, facqa]
  models: [xlmr-base]

bert-ner-pytorch:
  cited_as: BERT-NER
  summary: >-
    Resume's figure is BERT+Softmax in the README of lonePatient/BERT-NER-Pytorch. We follow its
    script, which is set up for CLUENER, but keep capitals and read long sentences in windows.
  suite: replications
  tasks: [resume]
  models: [bert-base-chinese]

masakhaner:
  cited_as: MasakhaNER
  summary: >-
    Luo's figure is one run in entity_analysis of masakhane-io/masakhane-ner, which does not record
    its settings, so we follow that repository's example command.
  suite: replications
  tasks: [masakhaner-luo]
  models: [mbert]

trankit:
  cited_as: Trankit
  summary: >-
    UD VTB's figure is UPOS F1 in the documentation of nlp-uoregon/trankit. It is on Trankit's own
    words, whose F1 is 95.22, so it is a floor for ours. Trankit trains adapters, by default for 100
    epochs, and we tune the whole encoder.
  suite: replications
  tasks: [ud-vtb]
  models: [xlmr-base]

mteb:
  cited_as: MTEB
  summary: >-
    MTEB's figures are for the frozen encoder. On STS-B it takes the cosine alone, which our probe
    has among its features. On banking77 it gives the mean of ten draws, without the labels' names
    as examples and with a fixed, strong penalty (C = 1), and both cost accuracy.
  suite: replications
  tasks: [mteb-stsb, mteb-banking77]
  models: [minilm-probe]

mteb-retrieval:
  cited_as: MTEB
  summary: >-
    MTEB's figures for retrieval are from embeddings-benchmark/results. Each encoder reads a
    document up to its own length, and BM25 is bm25s with stems and without stop words.
  suite: retrieval
  tasks: [scifact, nfcorpus]
  models: [bm25, minilm-zero-shot, e5-zero-shot]
