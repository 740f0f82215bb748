"""Sphinx's settings for `course site`."""

import gc

gc.set_threshold(50_000)  # The pages stay in memory, and need not be searched for garbage often.

project = html_title = "Optimization for Machine Learning"
author = "The course's authors"
extensions = ["myst_parser", "course_tools.book.extension"]
myst_enable_extensions = ["dollarmath"]
myst_dmath_double_inline = True
myst_dmath_allow_labels = False
myst_heading_anchors = 3
myst_url_schemes = ["http", "https", "mailto", "book"]
smartquotes_action = "q"  # a `--flag` or `...` in the prose stays as it is
suppress_warnings = ["misc.highlighting_failure"]  # a cell may hold IPython's syntax

mathjax_path = "mathjax/tex-chtml-full.js"
# One size whatever the reader's font: 39 ex, the widest that a lesson may have, is then 306 px.
# The menu is off because its entries load parts of MathJax that the book does not hold.
mathjax3_config = {
    "chtml": {"matchFontHeight": False, "scale": 1.11},
    "options": {"enableMenu": False},
}

html_theme = "sphinx_book_theme"
html_theme_options = {
    "use_download_button": False,
    "use_fullscreen_button": False,
    "back_to_top_button": False,  # it covers the text on a phone
    "footer_content_items": [],
    "navbar_persistent": [],  # or the theme has each menu's button twice, and wires the hidden one
}
html_context = {"default_mode": "light"}  # as the figures are
html_static_path = ["_static"]
html_css_files = ["course.css", "paper.css", "print.css"]
html_js_files = ["reading.js", "explorers.js", "print.js"]
html_copy_source = html_show_copyright = html_use_index = False
