state: state
jobs: 1
http: 127.0.0.1:0
log: json
watch:
  - {dir: in, pipeline: optimize, output: ready/optimize}
  - {dir: in, pipeline: int8, output: ready/int8, set: {calibration: x.npy, min_sqnr_db: 30}, exclude: [bad.*]}
  - {dir: in, pipeline: micro, output: ready/micro, set: [ram=128KiB], timeout: 10m, exclude: [bad.*]}
  - {dir: in, pipeline: mace-micro, output: ready/mace, retries: 0, settle: 100ms, exclude: [bad.*]}
