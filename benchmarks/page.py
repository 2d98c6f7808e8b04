"""The requests that the studio's page makes."""


class Page:
    def __init__(self, client):
        self.client = client

    def open(self, kind, path):
        headers = {"Content-Type": "application/octet-stream"}
        asked = self.client.post(f"uploads/{kind}", content=path.read_bytes(), headers=headers)
        return _answer(self.client.get(f"works/{_answer(asked)}"))

    def edit(self, kind, path, **edit):
        work = self.open(kind, path)
        address, known = f"works/{work['id']}", {"known": work["version"]}
        piece = {"piece": work["piece"]["clip"]} if kind == "piano" else {}
        work = _answer(self.client.post(f"{address}/edits", params=known, json=edit | piece))
        while work["jobs"]:
            work = _answer(self.client.get(address, params=known))
        assert work["undo"], work["notices"]

    def hear(self, song):
        work = self.open("song", song)
        clip = f"works/{work['id']}/clips/{work['song']['clip']}"
        for segment in _answer(self.client.get(f"{clip}/sound"))["segments"]:
            self.client.get(f"{clip}/sound/{segment['id']}").raise_for_status()


def _answer(response):
    return response.raise_for_status().json()
