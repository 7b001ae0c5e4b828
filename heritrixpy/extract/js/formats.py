"""YAML and Markdown, which scripts fetch as they do JSON, rewritten as a script's strings."""

import re

from heritrixpy.util.regexes import lazy_regex

_YAML_VALUE = lazy_regex(r"""([:-]) ++([\w./][^\s"'`,{}\[\]]*+)(?=[\r\n,}]| #|\Z)""")
_CODE = lazy_regex(r"^```.*?(?:^```|\Z)|`[^`\n]*+`", re.S | re.M)
_INLINE_LINK = lazy_regex(r"(!?)\[[^\[\]]*+(?:\[[^\[\]]*+\]\([^()]*+\))?\]\(\s*+<?([^\s()<>]++)")
_INLINE_IMAGE = lazy_regex(r"!\[[^\[\]]*+\]\(\s*+<?([^\s()<>]++)")
_DEFINITION = lazy_regex(r"^ {0,3}\[[^\[\]^]++\]: *+<?([^\s<>]++)", re.M)
_TAG = lazy_regex(r"<\w[^<>]*+>")


def yaml_as_script(source: str) -> str:
    return _YAML_VALUE.sub(r'\1 "\2"', source)


def markdown_as_script(source: str) -> str:
    """Keeps only the links and tags, since prose and code samples name files that are not there."""
    source = _CODE.sub("", source)
    links = [url for mark, url in _INLINE_LINK.findall(source) if not mark]
    return "\n".join(
        [
            *(f'src:"{url}",' for url in _INLINE_IMAGE.findall(source)),
            *(f'href:"{url}",' for url in (*links, *_DEFINITION.findall(source))),
            *_TAG.findall(source),
        ]
    )
