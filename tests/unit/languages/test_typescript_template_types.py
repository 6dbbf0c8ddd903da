import pytest

from remora.languages import parse_text


@pytest.mark.parametrize("escape", ["\\`", "\\\\", "\\n", "\\${"])
def test_an_escape_in_a_template_literal_type_is_valid_and_changes_no_other_hash(escape):
    other = "const f = () => `a\\`b${1}` + 'c\\n' + /\\$\\\\/.source\n"
    file, alias, function = parse_text("a.ts", f"type A = `x{escape}y`\n{other}")
    assert file.error is None
    assert alias.hash != parse_text("a.ts", "type A = `x__y`\n")[1].hash
    assert function.hash == parse_text("a.ts", other)[1].hash
