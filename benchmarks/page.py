"""The requests that the studio's page makes."""


class Page:
    def __init__(self, client):
        self.client = client

    def open(self, kind, path):
        headers = {"Content-Type": "application/octet-stream"}
        asked = self.client.post(f"uploads/{kind}", content=path.read_bytes(), headers=headers)
        return self._view(self._done(asked))

    def edit(self, kind, path, **edit):
        work = self.open(kind, path)
        asked = {"revision": work["revision"], "edit": edit}
        self._done(self.client.post(f"works/{work['id']}/edits", json=asked))
        self._view(work["id"])

    def hear(self, song):
        work = self.open("song", song)
        clip = f"works/{work['id']}/clips/{work['song']['clip']}"
        self._done(self.client.post(f"{clip}/stems", json={}))

    def _view(self, work):
        return self.client.get(f"works/{work}").raise_for_status().json()

    def _done(self, response):
        job = response.raise_for_status().json()
        while job["state"] in ("queued", "running"):
            job = self.client.get(f"jobs/{job['id']}").json()
        assert job["state"] == "done", job
        return job["result"]
