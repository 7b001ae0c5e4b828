import re

from click.testing import CliRunner

from heritrixpy.cli.ctl import heritrixctl


def test_help_lists_each_command_once_under_its_topic_and_cuts_no_sentence():
    shown = CliRunner().invoke(heritrixctl, ["--help"]).output
    assert sorted(re.findall(r"^  (\w[\w-]*)  ", shown, re.M)) == sorted(heritrixctl.commands)
    assert "\nCollections:\n  add-collection " in shown
    assert "..." not in shown.partition("Options:")[2]
