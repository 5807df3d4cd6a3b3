# The grids of benchmarks/racing.py. Those named rule-* set the race's rule, and the others test it.

suites: [few-shot, replications]

tasks:
  trec-fine: {shots: 10}

models:
  minilm-frozen:
    encoder: sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41
    frozen: true
    context: bilstm
    hidden: 64
  minilm-frozen-crf:
    encoder: sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41
    frozen: true
    context: bilstm
    hidden: 64
    output: crf
  small-frozen-crf: {encoder: viwiki-small, frozen: true, context: bilstm, hidden: 64, output: crf}

recipes:
  tuned-3: {epochs: 6, batch_size: 16, learning_rates: [5e-5, 1e-4, 3e-4]}
  tuned-4: {epochs: 6, batch_size: 16, learning_rates: [3e-5, 1e-4, 3e-4, 1e-3]}
  small-4: {epochs: 6, batch_size: 16, learning_rates: [1e-4, 3e-4, 1e-3, 3e-3]}
  head-3: {epochs: 6, batch_size: 32, learning_rates: [1e-3, 3e-3, 1e-2]}
  head-4: {epochs: 6, batch_size: 32, learning_rates: [3e-4, 1e-3, 3e-3, 1e-2]}

tables:
  rule-trec: {tasks: [trec-fine], models: [minilm], recipe: tuned-4, split: dev, seeds: &seeds [0, 1, 2]}
  rule-sst5: {tasks: [sst5], models: [minilm-frozen], recipe: head-3, split: dev, seeds: *seeds}
  rule-luo: {tasks: [masakhaner-luo], models: [minilm-frozen-crf], recipe: head-4, split: dev, seeds: *seeds}
  rule-nusax: {tasks: [nusax-ind], models: [viwiki-small], recipe: small-4, split: dev, seeds: *seeds}
  banking77: {tasks: [banking77-5], models: [minilm], recipe: tuned-3, seeds: *seeds}
  emotion: {tasks: [tweeteval-emotion], models: [minilm-frozen], recipe: head-3, seeds: *seeds}
  stsb: {tasks: [stsb], models: [minilm-frozen], recipe: head-3, seeds: *seeds}
  resume: {tasks: [resume], models: [bilstm-crf], recipe: head-4, seeds: *seeds}
  phoner: {tasks: [phoner], models: [small-frozen-crf], recipe: head-3, seeds: *seeds}
  vtb: {tasks: [ud-vtb], models: [viwiki-small], recipe: small-4, seeds: *seeds}
