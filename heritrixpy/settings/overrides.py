"""A job's settings, and the ones that hold for a given URL."""

from collections.abc import Iterator

from heritrixpy.seeds.parse import parse_prefixes
from heritrixpy.settings.parse import convert, flatten, merge
from heritrixpy.settings.schema import OVERRIDABLE, Settings, Table
from heritrixpy.urls.parse import BadURL, is_ftp
from heritrixpy.urls.surt import Prefixes, ftp_prefix, surt
from heritrixpy.util.errors import UsageError
from heritrixpy.util.text import one_line


def _is_web_host(prefix: str) -> bool:
    return not (is_ftp(prefix) or prefix.partition(")/")[2])


class JobSettings:
    """Checks `table`. Overrides nest: one for a directory builds on one for its domain."""

    def __init__(self, table: Table, place: str = "") -> None:
        self.table = table
        self.base = convert(table, Settings, place)
        given = list(self._overrides(place))
        # What is set for a whole web host holds for its FTP server too.
        for_ftp = [(ftp_prefix(it[0]), *it[1:]) for it in given if _is_web_host(it[0])]
        overrides = sorted([*for_ftp, *given], key=lambda it: (is_ftp(it[0]), it[0]))
        tables: dict[str, Table] = {}
        self._prefixes = Prefixes()
        self._overridden: dict[str, Settings] = {}
        for prefix, override, its_place in overrides:
            wider = self._prefixes.longest(prefix)
            tables[prefix] = merge(tables[wider] if wider else table | {"overrides": {}}, override)
            web = "http" + prefix.removeprefix("ftp")
            is_same = is_ftp(prefix) and tables.get(web) == tables[prefix]
            self._overridden[prefix] = (
                self._overridden[web] if is_same else convert(tables[prefix], Settings, its_place)
            )
            self._prefixes.add(prefix)

    def _overrides(self, place: str) -> Iterator[tuple[str, Table, str]]:
        for name, override in self.base.overrides.items():
            its_place = f'{place}overrides."{one_line(name)}": '
            try:
                prefixes = parse_prefixes(name)
            except BadURL as error:
                raise UsageError(f"{its_place}{error} (a name with dots needs quotes)") from None
            convert(override, Settings, its_place)
            for path in flatten(override):
                if path[0] not in OVERRIDABLE and ".".join(path) not in OVERRIDABLE:
                    raise UsageError(f"{its_place}{'.'.join(path)} holds for the whole job")
            if "limits" in override and prefixes[0].partition(")/")[2]:
                raise UsageError(f"{its_place}limits hold for a whole host, so leave out the path")
            if "network" in override and prefixes[0].partition(")/")[2]:
                raise UsageError(
                    f"{its_place}a proxy holds for a whole server, so leave out the path"
                )
            for prefix in prefixes:
                yield prefix, override, its_place

    def __iter__(self) -> Iterator[Settings]:
        yield self.base
        yield from {id(it): it for it in self._overridden.values()}.values()

    def for_override(self, name: str) -> Settings:
        return self._overridden[parse_prefixes(name)[0]]

    def for_url(self, url: str) -> Settings:
        if not self._overridden:
            return self.base
        if url.startswith("dns:"):
            url = f"http://{url[4:]}/"
        prefix = self._prefixes.longest(surt(url))
        return self._overridden[prefix] if prefix else self.base
