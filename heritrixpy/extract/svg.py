"""Where SVG refers to other files, whether it stands in a page or in a file of its own."""

SVG_EMBEDS = frozenset(
    "image script use feImage pattern linearGradient radialGradient filter textPath mpath tref "  # noqa: SIM905
    "cursor font-face-uri color-profile glyphRef altGlyph audio video".split()
)
"""The elements that load what their href or xlink:href names."""

SVG_PAINTS = frozenset(
    "fill stroke filter mask clip-path cursor marker marker-start marker-mid marker-end".split()  # noqa: SIM905
)
"""The attributes whose value is CSS that may hold a url()."""
