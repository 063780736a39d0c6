# Puts the example audit's site on GitHub Pages. In the repository's settings, set the source of Pages
# to "GitHub Actions", and then run this workflow. The run shows the site's address.
name: Example site

on: workflow_dispatch

permissions:
  contents: read
  pages: write
  id-token: write

concurrency: pages

jobs:
  publish:
    runs-on: ubuntu-24.04
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/checkout@v4
      - id: pages
        uses: actions/configure-pages@v5
      - run: rustup update stable --no-self-update && cargo install --locked --path .
      - run: counterfoil pull ledger --key examples/verifier-key.txt --ledger example-mirror
      - run: counterfoil publish example-site --ledger example-mirror --url "$URL"
        env:
          URL: ${{ steps.pages.outputs.base_url }}
      - uses: actions/upload-pages-artifact@v3
        with:
          path: example-site
      - id: deploy
        uses: actions/deploy-pages@v4
