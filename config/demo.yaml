# The same rules and code as the papers' protocol, on simulated data and small enough for two cores.

name: demo
store: results/demo/store
device: cpu
shards: {probe-train: 1}
simulation:
  readout_trials: 32
  test_trials: 10
  train_prompts: 16
  test_prompts: 12

backbones:
  dinov2-small:  # a second one to try, which is more accurate here and twice as slow
    family: dinov2
    repo: facebook/dinov2-small
    revision: ed25f3a31f01632728cabb09d1542f84ab7b0056
    size: 112
  resnet18:
    family: timm
    repo: timm/resnet18.a1_in1k
    revision: 491b427b45c94c7fb0e78b5474cc919aff584bbf
    size: 112

divergence:
  backbones: [resnet18]
  seeds: [0, 1, 2, 3]
  physion:
    format: simulated
    scenarios: [Collide, Roll, Drop]
  features: replay
  simulator: true
  controls: [first-frame, last-frame, shuffled, untrained, scenario-only]
  control_seeds: [0]
  sampling: {frames: 3, step: 20}
  grid: 4
  probe:
    depth: 1
    width: 64
    heads: 4
    epochs: 30
    batch_size: 16
    learning_rates: [0.002]
    weight_decays: [1]
  statistics: {estimators: [ridge]}
  interventions: {sets: 14, size: 112}

phyprobe:
  backbone: resnet18
  seeds: [0]
  sampling: {frames: 4}
  datasets:
    simulated-ratings: {format: simulated, part: train}
    simulated-anchors: {format: simulated, part: anchors}
    simulated-prompts: {format: simulated, part: test}
    simulated-twins: {format: simulated, part: twins}
  benchmarks: [simulated-prompts, simulated-twins]
  training:
    sources: {simulated-ratings: 3, simulated-anchors: 1}
    steps: 1500
    warmup_steps: 100
    redraw_steps: 500
    ema_decay: 0.99
  use_variants: [full, no-rank]
  audit: {clips: 5}
  evaluation:
    weights: {simulated-prompts: 1, simulated-twins: 1}
