import pytest


@pytest.mark.parametrize("prefix", ["gsk_", "xai-", "pplx-", "r8_", "nvapi-", "lin_api_", "hvs.", "GOCSPX-"])
def test_a_bare_key_of_a_common_provider_is_redacted(user, prefix):
    user.add(f"Use {prefix}{'aB3dE6gH9j' * 5} for {prefix}prefixed-names-in-the-settings-file")
    assert "aB3dE6gH9j" not in user.texts()[0]
    assert "prefixed-names" in user.texts()[0]
