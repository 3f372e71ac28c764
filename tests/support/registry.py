"""Package sources for tests: an npm registry on loopback, a folder of wheels and git repositories."""

import base64
import hashlib
import io
import json
import subprocess
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


def tarball(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1) as archive:
        for name, content in files.items():
            data = content if isinstance(content, bytes) else content.encode()
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


class Registry:
    """`env` points npm, pip, uv and git here and nowhere else. Git's host is `127.0.0.1`."""

    def __init__(self, root):
        self.wheels, self.repositories = root / "wheels", root / "repositories"
        self.wheels.mkdir(parents=True)
        self.served = served = {}

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                found = served.get(unquote(self.path))
                body = json.dumps(found or {}).encode() if not isinstance(found, bytes) else found
                self.send_response(200 if found else 404)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.env = {
            "npm_config_registry": self.url,
            "npm_config_fetch_retries": "0",
            "npm_config_audit": "false",
            "npm_config_update_notifier": "false",
            "PIP_CONFIG_FILE": "/dev/null",
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": str(self.wheels),
            "UV_NO_CONFIG": "1",
            "UV_OFFLINE": "1",
            "UV_FIND_LINKS": str(self.wheels),
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"url.{self.repositories}/.insteadOf",
            "GIT_CONFIG_VALUE_0": "https://127.0.0.1/",
        }

    def npm(self, name, version, files, /, **manifest):
        """Publish, and return the path that the tarball is served at."""
        manifest = {"name": name, "version": version, **manifest}
        data = tarball({"package.json": json.dumps(manifest), **files})
        path = f"/tarballs/{name}-{version}.tgz"
        integrity = "sha512-" + base64.b64encode(hashlib.sha512(data).digest()).decode()
        listing = self.served.setdefault(f"/{name}", {"name": name, "versions": {}})
        listing["versions"][version] = manifest | {
            "dist": {"tarball": self.url + path, "integrity": integrity}
        }
        listing["dist-tags"] = {"latest": version}
        self.served[path] = data
        return path

    def mirror(self, node_modules):
        """Publish every package that is installed in a folder."""
        for path in [*node_modules.glob("*/package.json"), *node_modules.glob("@*/*/package.json")]:
            files = {
                str(f.relative_to(path.parent)): f.read_bytes() for f in path.parent.rglob("*") if f.is_file()
            }
            manifest = json.loads(path.read_text())
            self.npm(manifest["name"], manifest["version"], files, **manifest)

    def wheel(self, name, version, files, requires=(), entry_points=""):
        stem = f"{name.replace('-', '_')}-{version}"
        metadata = [f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}"]
        files = files | {
            f"{stem}.dist-info/METADATA": "\nRequires-Dist: ".join([*metadata, *requires]) + "\n",
            f"{stem}.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{stem}.dist-info/entry_points.txt": entry_points,
            f"{stem}.dist-info/RECORD": "",
        }
        files[f"{stem}.dist-info/RECORD"] = "".join(f"{path},,\n" for path in files)
        with zipfile.ZipFile(self.wheels / f"{stem}-py3-none-any.whl", "w") as archive:
            for path, content in files.items():
                archive.writestr(path, content)

    def commit(self, repository, files, tag=None):
        folder = self.repositories / repository
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(content)
        git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost"]
        for step in (
            ["init", "-q"],
            ["add", "."],
            ["commit", "-qm", "change"],
            *([["tag", tag]] if tag else []),
        ):
            subprocess.run([*git, *step], check=True, capture_output=True)

    def close(self):
        self._server.shutdown()
        self._server.server_close()
