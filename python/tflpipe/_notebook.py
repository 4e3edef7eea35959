"""A page in the cell of a notebook."""

import html


def framed(page: str, title: str) -> str:
    """In a frame, so that the page's styles and scripts and the notebook's stay apart."""
    # A link such as #after-0-3 would otherwise count from the notebook's address, and load that into the frame.
    page = page.replace("<head>", '<head><base href="about:srcdoc">', 1)
    style = "width: 100%; height: 48em; border: 0; resize: vertical"
    return f'<iframe title="{title}" sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(page)}"></iframe>'
