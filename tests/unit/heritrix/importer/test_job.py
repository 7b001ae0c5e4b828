from tests.support.beans_xml import ACCEPT, USUAL, A, B, bean, beans, held, rule


def test_properties_fill_placeholders_and_the_rest_are_set_aside(imported):
    login = bean("HttpAuthenticationCredential", domain="a.example", login="me", password="${pw}")
    lines = f"<property name='value'><value>{B}\n{B}${{path}}</value></property>"
    files = beans(
        bean("PropertyPlaceholderConfigurer", id="given", location="job.properties"),
        bean("CrawlMetadata", id="metadata", operator="${who}", audience="${for:all}"),
        bean("CredentialStore", held("credentials", login), "store"),
        bean(
            "TextSeedModule",
            f"<property name='textSource'>{bean('ConfigString', lines)}</property>",
        ),
        rules=[*USUAL, rule("MatchesRegex", decision="REJECT", regex=".*%{2}.*")],
    )
    job = imported(files | {"job.properties": "who=${name} KB\nname=Det"})
    assert job.settings["operator"] == {"name": "Det KB", "audience": "all"}
    assert job.settings["scope"]["rules"][0]["regexp"] == ".*%{2}.*"
    assert "login" not in job.settings
    assert job.seeds == [A, B]
    assert "placeholder" in job.left["store/credentials/0"]


def test_a_sheet_association_by_rules_is_listed(imported):
    job = imported(beans(bean("DecideRuledSheetAssociation", held("rules", ACCEPT), "byRule")))
    assert "by URL prefix" in job.left["byRule"]


def test_heritrixs_seeds_are_lines_and_never_cells(imported):
    seeds = [A + "tags/,Red", A + "map?ll=51.5,0.1"]
    assert imported(beans(seeds="\n".join(seeds))).seeds == seeds
