"""The product as a process of its own, and a plain HTTP client for it."""

import json
import re
import subprocess
import urllib.error
import urllib.request
from contextlib import contextmanager


class Site:
    def __init__(self, process, url, links):
        self.process, self.url, self.links = process, url, links

    @property
    def port(self):
        return int(self.url.rsplit(":", 1)[1])

    def request(self, method, path, token=None, body=None):
        """The status, and the body: parsed if it is JSON."""
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        try:
            response = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            content = response.read()
        return response.status, json.loads(content) if "json" in response.headers.get("Content-Type", "") else content


@contextmanager
def serving(cli, *arguments, port=0, **variables):
    command = [*cli.program, "serve", "--port", str(port), *arguments]
    with subprocess.Popen(command, env=cli.env | variables, stdout=subprocess.PIPE, text=True) as process:
        try:
            banner = "".join(iter(lambda: process.stdout.readline() or "Ctrl-C stops it.\n", "Ctrl-C stops it.\n"))
            links = dict(re.findall(r"(\w+) +(http\S+/link/\S+)", banner))
            yield Site(process, re.search(r"http://[\d.:]+\d", banner)[0], links)
        finally:
            process.kill()
