# .github/workflows/probes.yml
name: Probes
on: pull_request
permissions:
  contents: read
jobs:
  probes:
    runs-on: ubuntu-latest
    env:
      ORDERS_TOKEN: ${{ secrets.ORDERS_TOKEN }}
    steps:
      - uses: actions/checkout@v5
        with:
          submodules: true
      # Build ./server here.
      - uses: ./tools/probebench # a copy of this repository, such as a submodule
        with:
          config: probebench.yaml
        id: probes
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && steps.probes.outputs.reports }}
        with:
          name: probebench
          path: ${{ steps.probes.outputs.reports }}
