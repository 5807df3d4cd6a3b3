# A pretraining recipe that learns sooner than BamiBERT's. docs/reference/suites.md describes this suite.

corpora:
  fineweb-2-clean:  # the text of fineweb-2, whose download it shares
    title: 129 GB of FineWeb-2, cleaned
    dataset: HuggingFaceFW/fineweb-2
    subset: vie_Latn
    max_bytes: 129000000000
    language: vi
    clean: true

encoders:
  viwiki-modern: &small
    tokenizer: viwiki
    corpora: [viwiki]
    architecture: modernbert
    layers: 3
    width: 192
    heads: 4
    output_bias: frequencies
    block: 136
    batch_size: 8
    learning_rate: 1.5e-3
    embedding_learning_rate: 4.5e-3
    beta2: 0.98
    warmup: 0.03
    cooldown: 0.5
    masking: 0.3
    train_masking: [0.45, 0.25]
    dropout: 0
    epochs: 0.9  # A step takes longer than one of viwiki-small.
  viwiki-modern-short: {<<: *small, epochs: 0.65}
  # BamiBERT's size, text and batch. It has not been run, so its rates are not tuned.
  bamibert-modern: &large
    tokenizer: bamibert
    corpora: [fineweb-2]
    architecture: modernbert
    layers: 12
    width: 768
    heads: 12
    output_bias: frequencies
    block: 2048
    batch_size: 1024
    learning_rate: 5e-4
    embedding_learning_rate: 1.5e-3
    beta2: 0.98
    warmup: 0.03
    cooldown: 0.5
    train_masking: [0.3, 0.15]
    dropout: 0
    epochs: 20
  bamibert-clean: {<<: *large, corpora: [fineweb-2-clean], snapshots: 4}

models:
  viwiki-modern: {title: "Small, modern", encoder: viwiki-modern, pooling: mean}
  viwiki-modern-short: {title: "Small, modern, short", encoder: viwiki-modern-short, pooling: mean}
  bamibert-modern: {title: BamiBERT with the modern recipe, encoder: bamibert-modern}
  bamibert-clean: {title: The modern recipe on cleaned text, encoder: bamibert-clean}

recipes:
  small-encoder-two-rates: {epochs: 3, batch_size: 16, learning_rates: [5e-4, 1e-3]}

tables:
  modern:
    tasks: [phoner, vsfc-sentiment, vsfc-topic, vispam, visfd]
    models: [viwiki-small, viwiki-modern]
    recipe: small-encoder-two-rates
    long_texts: start
    layout: tasks-across
  modern-dev:
    tasks: [phoner]
    models: [viwiki-small, viwiki-modern-short, viwiki-modern]
    recipe: small-encoder
    split: dev
  bamibert-modern: &eight-tasks
    tasks: [vinli, phoner, vsfc-sentiment, vsfc-topic, vispam, visfd, absa-hotel, absa-restaurant]
    models: [bamibert, bamibert-modern]
    seq_lens: [250]
    long_texts: start
    layout: models-across
  bamibert-clean: {<<: *eight-tasks, models: [bamibert, bamibert-clean]}
