# The papers' protocol. Edit it, or override parts of it with --configfile. See config/README.md.

name: paper  # results go to results/<name>/
methods: [divergence, phyprobe]  # what the default target and `retrieve` cover
store: store  # embeddings; projects and users can share one
device: cuda  # or cpu: what the embed, probe and ask jobs compute on
decoder: pyav  # or decord, to match its users' numbers
max_bad_share: 0.05  # the run stops if more of a dataset's videos are unreadable
max_minutes: 1440  # no job asks for more time, nor for more than the site allows
container: null  # an Apptainer image of envs/physlens.def, in which every job then runs
simulation: null  # the sizes of the datasets whose format is `simulated`

shards:  # embedding jobs for each dataset and backbone; 1 where not listed
  probe-train: 2
  videophy2-train: 2
  videophy2-test: 2
  videofeedback2-train: 12
  kinetics: 8
  brokenvideos: 2
  travl: 2
  rewardbench: 4

backbones:
  vjepa2-large:
    family: vjepa2
    repo: facebook/vjepa2-vitl-fpc64-256
    revision: b3c1679b7c34d3255ef3547f27c7b226aefab26f
    size: 256
  videomaev2-large:
    family: videomaev2
    repo: OpenGVLab/VideoMAEv2-Large
    size: 224
  dinov2-large:
    family: dinov2
    repo: facebook/dinov2-large
    revision: 47b73eefe95e8d44ec3623f8890bd894b6ea2d6c
    size: 224
  pe-core-g14:  # as the released PhyProbe scorer feeds it
    family: pe
    architecture: vit_pe_core_gigantic_patch14_448
    repo: facebook/PE-Core-G14-448
    size: 480
    normalize: false
  pe-spatial-g14:
    family: timm
    repo: timm/vit_pe_spatial_gigantic_patch14_448.fb
    size: 448
    precision: {cuda: bf16}  # as for PE-Core
  vjepa2-huge:
    family: vjepa2
    repo: facebook/vjepa2-vith-fpc64-256
    size: 256
  smolvlm2-256m:
    family: vlm
    repo: HuggingFaceTB/SmolVLM2-256M-Video-Instruct
    size: 512

divergence:
  backbones: [vjepa2-large, videomaev2-large, dinov2-large]
  seeds: [0, 1, 2, 3, 4, 5, 6, 7]
  physion:
    root: data/physion  # a copy that is already here is used in place
    window: paper  # 1.5 s everywhere; `seen` gives Drop the 1.0 s that people saw
  features: states  # streams 408 GB once; replay needs 20 MB; null leaves out fingerprints and attribution; or your own table
  train: null  # null: Physion's. Or your own table of clips
  test: null
  humans: null  # null: Physion's votes. Or a list of your own tables
  labels: null  # null: those of the test clips
  predictions: []  # tables of other models, compared beside the probes
  simulator: false  # true compares a physics engine with noisy perception beside the probes
  controls: []  # any of first-frame, last-frame, shuffled, untrained, scenario-only
  layers: {}  # a layer sweep, such as {dinov2-large: [6, 12, 18]}
  controlled: null  # the models that get the controls. null: all
  control_seeds: null  # of the controls and layers. null: the same seeds
  vlms: []  # backbones of family vlm, which are asked and not probed
  questions:  # a VLM's members. The first is the one that Physion's raters read
    - Is the red object going to hit the yellow area? Answer yes or no.
    - Will the red object touch the yellow area? Answer yes or no.
    - If the video went on, would the red object make contact with the yellow area? Answer yes or no.
    - Predict what happens next. Does the red object hit the yellow area? Answer yes or no.
    - Are the red object and the yellow area going to come into contact? Answer yes or no.
    - Do you expect the red object to touch the yellow area after this clip ends? Answer yes or no.
    - Will the yellow area be hit by the red object? Answer yes or no.
    - As this scene plays out, will there be contact between the red object and the yellow area? Answer yes or no.
  sampling: {frames: 8, step: 5.75}
  grid: null  # pool each frame's tokens to this many on a side
  probe:
    depth: 4
    heads: 16
    width: null  # project the tokens to this width first
    epochs: 20
    batch_size: 64
    learning_rates: [0.005, 0.003, 0.001, 0.0003, 0.0001]
    weight_decays: [0.01]
    selection: training  # or validation, on held-out stimulus families
  statistics:
    ties: half
    certain_minority: 0.25
    boundary: certain
    splits: 1000
    ridge_penalty: 1.0
    folds: 5
  interventions: null  # {} turns them on

phyprobe:
  backbone: pe-core-g14
  seeds: [0, 1, 2]
  sampling: {frames: 48, fps: 16}
  datasets:  # one with `path: null` is not supplied, and the tables say so
    paibench: {format: paibench, path: null}  # its generated videos are not public
    videophy2-train: {format: videophy2, split: train, path: data/videophy2-train}
    videofeedback2-train: {format: videofeedback2, split: train, path: data/videofeedback2-train}
    brokenvideos: {format: brokenvideos, path: null}  # no direct download
    impossiblevideos: {format: impossiblevideos, path: data/impossiblevideos}
    travl: {format: travl, path: null}  # no known layout
    kinetics: {format: kinetics, path: data/kinetics}
    implausibench: {format: implausibench, path: data/implausibench}
    videophy2-test: {format: videophy2, split: test, path: data/videophy2-test}
    phydetex: {format: phydetex, path: data/phydetex}
    videofeedback2-test: {format: videofeedback2, split: test, path: data/videofeedback2-test}
    monetbench: {format: monetbench, path: data/monetbench}
    rapidata: {format: rapidata, path: data/rapidata}
    rewardbench: {format: rewardbench, path: data/rewardbench}
    intphys2: {format: intphys2, path: data/intphys2}  # these two are not in the paper
    likephys: {format: likephys, path: data/likephys}
  use_datasets: null  # null: all. Or a list; the others then count as not supplied
  benchmarks:
    [implausibench, videophy2-test, phydetex, videofeedback2-test, monetbench, rapidata, rewardbench, intphys2, likephys]
  training:
    sources:
      paibench: 0.059
      videophy2-train: 0.176
      videofeedback2-train: 0.294
      brokenvideos: 0.118
      impossiblevideos: 0.059
      travl: 0.176
      kinetics: 0.118
    head: stats
    rank_weight: 1
    magnitude_weight: 10
    anchor_weight: 100
    mapping: floor
    steps: 10000
    warmup_steps: 500
    pairs_per_step: 8
    redraw_steps: 2500
    learning_rate: 0.0003
    weight_decay: 0.01
    ema_decay: 0.9999
  variants:  # each changes some of `training`, or the backbone
    full: {}
    no-rank: {rank_weight: 0}
    no-magnitude: {magnitude_weight: 0}
    no-anchor: {anchor_weight: 0}
    mean-head: {head: mean}
    attention-head: {head: attention}
    order-head: {head: order}  # not in the paper
    linear-mapping: {mapping: linear}
    pe-spatial: {backbone: pe-spatial-g14}
    vjepa2-huge: {backbone: vjepa2-huge}
    without-paibench: {sources: {paibench: 0}}
    without-videophy2-train: {sources: {videophy2-train: 0}}
    without-videofeedback2-train: {sources: {videofeedback2-train: 0}}
    without-brokenvideos: {sources: {brokenvideos: 0}}
    without-impossiblevideos: {sources: {impossiblevideos: 0}}
    without-travl: {sources: {travl: 0}}
    without-kinetics: {sources: {kinetics: 0}}
  use_variants: null  # null: all. Or a list
  released_backbone: pe-core-g14  # evaluate the authors' head too; null leaves it out
  released_head: null  # null: download it. Or a local copy
  surprise_backbone: vjepa2-huge  # the V-JEPA surprise baseline; null leaves it out
  surprise: {window: 16, stride: 8, context: 8}
  judges: {}  # other models' scores, as <judge>: {<benchmark>: {path: ..., format: ...}}
  evaluation: {}
  audit: {clips: 64, dataset: null}  # null: the first benchmark. 0 clips leaves the audit out

score:  # the `score` target: your own videos, in shards
  folders: []
  head: released  # or a variant, whose first seed is used
  clip_seconds: null
  fps: 16  # of every folder of numbered frames, also in a table of your own

motion:  # the `motion` target trains the shipped weights again
  seed: 0
  lessons: 10000
  steps: 7000
