# Retrieval on two of BEIR's sets, and on XQuAD. docs/reference/suites.md describes this suite.

sources:
  # SciFact: Wadden et al. (claims CC BY 4.0, abstracts ODC-By). NFCorpus: Boteva et al. (for
  # academic use). These are BEIR's archives, and only copies of their data have been tested.
  beir/scifact.zip:
    url: https://public.ukp.informatik.tu-darmstadt.de/thakur/BEIR/datasets/scifact.zip
    sha256: 536e14446a0ba56ed1398ab1055f39fe852686ecad24a6306c80c490fa8e0165
  beir/nfcorpus.zip:
    url: https://public.ukp.informatik.tu-darmstadt.de/thakur/BEIR/datasets/nfcorpus.zip
    sha256: efe5be03f8c5b86a5870102d0599d227c8c6e2484328e68c6522560385671b0b
  # XQuAD: Artetxe et al. (CC BY-SA 4.0).
  xquad/xquad.vi.json:
    url: https://raw.githubusercontent.com/google-deepmind/xquad/7d30520c717524000f0d9d2f9c10a069acd9d285/xquad.vi.json
    sha256: f619a1eb11fb42d3ab0834259e488a65f585447ef6154437bfb7199d85161a04
  xquad/xquad.zh.json:
    url: https://raw.githubusercontent.com/google-deepmind/xquad/7d30520c717524000f0d9d2f9c10a069acd9d285/xquad.zh.json
    sha256: 691d0b3359bc6b8faa8de931dfdfe21d50a65861ae348e32a0d1a0190b0c8835

# MTEB cuts a text at each encoder's own length, which counts two special tokens. Ours do not.
tasks:
  scifact:
    title: SciFact
    kind: retrieval
    language: en
    seq_len: 510
    documents: data/raw/beir/scifact.zip/scifact/corpus.jsonl
    queries: data/raw/beir/scifact.zip/scifact/queries.jsonl
    train: data/raw/beir/scifact.zip/scifact/qrels/train.tsv
    test: data/raw/beir/scifact.zip/scifact/qrels/test.tsv
  nfcorpus:
    title: NFCorpus
    kind: retrieval
    language: en
    seq_len: 510
    documents: data/raw/beir/nfcorpus.zip/nfcorpus/corpus.jsonl
    queries: data/raw/beir/nfcorpus.zip/nfcorpus/queries.jsonl
    train: data/raw/beir/nfcorpus.zip/nfcorpus/qrels/train.tsv
    dev: data/raw/beir/nfcorpus.zip/nfcorpus/qrels/dev.tsv
    test: data/raw/beir/nfcorpus.zip/nfcorpus/qrels/test.tsv
  xquad-vi: &xquad
    title: XQuAD (vi)
    kind: retrieval
    language: vi
    test: data/raw/xquad/xquad.vi.json
    columns: {query: question, text: context}
  xquad-zh: {<<: *xquad, title: XQuAD (zh), language: zh, test: data/raw/xquad/xquad.zh.json}
  xquad-vi-folds:
    title: XQuAD (vi)
    kind: retrieval
    language: vi
    files: data/raw/xquad/xquad.vi.json
    folds: 5
    columns: {query: question, text: context, group: title}
    note: No fold is tested on an article that it has learned from.

models:
  bm25: {title: BM25, baseline: true}
  minilm-zero-shot:
    title: MiniLM-L6
    encoder: &minilm sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41
    method: zero-shot
    max_seq_len: 254
  e5-zero-shot:
    title: E5-small
    encoder: intfloat/e5-small-v2@ffb93f3bd4047442299a41ebb6fa998a38507c52
    method: zero-shot
  multilingual-zero-shot:
    title: Multilingual MiniLM
    encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2@e8f8c211226b894fcb81acc59f3b34ba3efd5f42
    method: zero-shot
    max_seq_len: 126
  minilm-contrastive:
    title: MiniLM-L6, tuned
    encoder: *minilm
    max_seq_len: 254
    recipe: contrastive
  minilm-bm25: {title: Tuned MiniLM-L6 and BM25, method: ensemble, of: [minilm-contrastive, bm25]}
  viwiki-zero-shot: {title: "Small, modern", encoder: modern.viwiki-modern, method: zero-shot}
  viwiki-contrastive:
    title: Small, modern, tuned
    encoder: modern.viwiki-modern
    recipe: small-contrastive

recipes:
  contrastive: {epochs: 2, batch_size: 32, learning_rates: [5e-5]}
  small-contrastive: {epochs: 5, batch_size: 32, learning_rates: [1e-3]}

tables:
  retrieval:
    tasks: [scifact, nfcorpus]
    models: [bm25, minilm-zero-shot, e5-zero-shot]
  retrieval-tuned:
    tasks: [scifact]
    models: [bm25, minilm-zero-shot, minilm-contrastive, minilm-bm25]
  xquad:
    tasks: [xquad-vi, xquad-zh]
    models: [bm25, multilingual-zero-shot]
  xquad-tuned:
    tasks: [xquad-vi-folds]
    models: [bm25, viwiki-zero-shot, viwiki-contrastive]
