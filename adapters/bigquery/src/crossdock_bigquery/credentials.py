"""Signing in. Only `method: oauth` looks for credentials outside the profile."""

# google-auth has few annotations.
# mypy: allow-untyped-calls

import base64
import json
from typing import Any

from crossdock.adapter import ProjectError
from crossdock_bigquery.profile import BigQueryProfile

_NEEDED_KEYS = {
    "anonymous": ["api_endpoint"],
    "service-account": ["keyfile"],
    "service-account-json": ["keyfile_json"],
    "external-oauth-wif": ["workload_pool_provider_path", "token_endpoint"],
}


def credentials_for(profile: BigQueryProfile) -> Any:
    from google.auth import impersonated_credentials

    if not profile.method:
        raise ProjectError("the BigQuery profile has no 'method'", fix="Add one, such as oauth or service-account.")
    for key in _NEEDED_KEYS.get(profile.method, ()):
        if not getattr(profile, key):
            raise ProjectError(f"the BigQuery method '{profile.method}' needs '{key}' in the profile")
    own = _own_credentials(profile)
    if not profile.impersonate_service_account:
        return own
    return impersonated_credentials.Credentials(own, profile.impersonate_service_account, list(profile.scopes))


def _own_credentials(profile: BigQueryProfile) -> Any:
    import google.auth
    from google.auth import credentials, identity_pool
    from google.oauth2 import credentials as user
    from google.oauth2 import service_account

    match profile.method:
        case "anonymous":
            return credentials.AnonymousCredentials()
        case "oauth":
            return google.auth.default(scopes=profile.scopes)[0]
        case "oauth-secrets":
            keys = ("token", "refresh_token", "client_id", "client_secret", "token_uri", "scopes")
            return user.Credentials(**{key: getattr(profile, key) for key in keys})
        case "service-account":
            return service_account.Credentials.from_service_account_file(profile.keyfile, scopes=profile.scopes)
        case "service-account-json":
            key = _service_account_key(profile.keyfile_json)
            return service_account.Credentials.from_service_account_info(key, scopes=profile.scopes)
    return identity_pool.Credentials(
        audience=profile.workload_pool_provider_path,
        subject_token_type="urn:ietf:params:oauth:token-type:jwt",
        subject_token_supplier=_EntraTokens(profile.token_endpoint or {}),
        service_account_impersonation_url=profile.service_account_impersonation_url,
        scopes=profile.scopes,
    )


def _service_account_key(given: Any) -> dict[str, Any]:
    try:
        if isinstance(given, str):
            given = json.loads(given if given.lstrip().startswith("{") else base64.b64decode(given))
        # A key that came through an environment variable has its line breaks spelled out.
        return {**given, "private_key": given["private_key"].replace("\\n", "\n")}
    except (ValueError, KeyError, TypeError):
        raise ProjectError("'keyfile_json' is not a service account key, as a mapping, JSON or base64") from None


class _EntraTokens:
    """Fetches the outside identity token that Google exchanges for one of its own."""

    def __init__(self, endpoint: dict[str, str]) -> None:
        if endpoint.get("type") != "entra" or not {"request_url", "request_data"} <= endpoint.keys():
            raise ProjectError("'token_endpoint' needs 'type: entra', 'request_url' and 'request_data'")
        self._endpoint = endpoint

    def get_subject_token(self, context: Any, request: Any) -> str:
        form = {"content-type": "application/x-www-form-urlencoded"}
        reply = request(self._endpoint["request_url"], "POST", self._endpoint["request_data"], form)
        if reply.status != 200:
            raise ProjectError(f"'token_endpoint' gave no token, but HTTP status {reply.status}")
        return str(json.loads(reply.data)["access_token"])
