# shellcheck shell=bash
# A browser, its driver and axe-core, for the test of the HTML pages; readers of a feed and of a workbook.

apt_install chromium fonts-dejavu-core python3-venv

export PAGES_PYTHON="$TOOLS/pages/python/bin/python"
if ! "$PAGES_PYTHON" -c 'import playwright, feedparser, openpyxl' 2>/dev/null; then
  python3 -m venv "$TOOLS/pages/python"
  "$PAGES_PYTHON" -m pip install --quiet 'playwright>=1.50,<2' 'feedparser>=6,<7' 'openpyxl>=3.1,<4'
fi

export AXE="$TOOLS/pages/node_modules/axe-core/axe.min.js"
[ -f "$AXE" ] || npm install --silent --no-audit --no-fund --prefix "$TOOLS/pages" axe-core@4.14.1
