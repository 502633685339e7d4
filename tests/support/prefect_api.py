"""Requests to a test's Prefect server. None may fail unnoticed."""

from http import HTTPStatus

import httpx

from tests.support.services import wait_for

_ANSWER_SECONDS = 120


class PrefectApi:
    def __init__(self, url):
        self.url = url

    def post(self, path, **body):
        return self._request("POST", path, body).raise_for_status().json()

    def delete(self, path):
        self._request("DELETE", path).raise_for_status()

    def find(self, path):
        """What is at the path, or None."""
        response = self._request("GET", path)
        if response.status_code == HTTPStatus.NOT_FOUND:
            return None
        return response.raise_for_status().json()

    def artifact(self, key):
        (found,) = self.post("artifacts/filter", artifacts={"key": {"any_": [key]}})
        return found

    def final_state(self, flow_run):
        def ended():
            state = self.find(f"flow_runs/{flow_run['id']}")["state_type"]
            return state if state in ("COMPLETED", "FAILED", "CRASHED", "CANCELLED") else None

        return wait_for(ended)

    def _request(self, method, path, body=None):
        """On SQLite a busy server answers 503, and expects to be asked again."""

        def answer():
            response = httpx.request(method, f"{self.url}/{path}", json=body, timeout=_ANSWER_SECONDS)
            return None if response.status_code == HTTPStatus.SERVICE_UNAVAILABLE else response

        return wait_for(answer)
