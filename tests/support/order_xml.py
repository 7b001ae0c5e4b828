"""Parts of a Heritrix 1 order.xml."""


def values(**settings):
    return "".join(
        f'<string name="{name.replace("_", "-")}">{value}</string>'
        for name, value in settings.items()
    )


def module(name, kind, inner="", **settings):
    return f'<newObject name="{name}" class="x.{kind}">{inner}{values(**settings)}</newObject>'


def rule(kind, inner="", **settings):
    return module(kind, f"{kind}DecideRule", inner, **settings)


def order(*modules, rules=None):
    rules = [rule("Reject"), rule("SurtPrefixed")] if rules is None else rules
    sequence = module(
        "decide-rules", "DecideRuleSequence", f'<map name="rules">{"".join(rules)}</map>'
    )
    usual = module("Html", "ExtractorHTML") + module("Warc", "WARCWriterProcessor")
    scope = module("scope", "DecidingScope", sequence)
    xml = f"<crawl-order><controller>{scope}{usual}{''.join(modules)}</controller></crawl-order>"
    return {"order.xml": xml, "seeds.txt": "a.example\n"}
