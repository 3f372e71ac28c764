"""What an address tells, read without urllib, which is slow to import."""

import os


def host(url: str) -> str:
    """With its port. The scheme may be missing, as a proxy's often is."""
    return url.partition("?")[0].split("://", 1)[-1].partition("/")[0].rpartition("@")[2].lower()


def public(url: str) -> str:
    """An address without the parts that can hold a secret: its password and its query."""
    scheme, slashes, rest = url.partition("?")[0].partition("://")
    authority, slash, path = rest.partition("/")
    return scheme + slashes + authority.rpartition("@")[2] + slash + path


def is_loopback(url: str) -> bool:
    name = host(url).partition(":")[0]
    numeric = name.startswith("127.") and name.replace(".", "").isdecimal()
    return numeric or name == "localhost" or host(url).startswith("[::1]")


def proxy_for(url: str, proxy: str | None) -> str:
    if proxy is None:  # libcurl would look these up too, but for HTTP_PROXY
        own = "https_proxy" if url.lower().startswith("https:") else "http_proxy"
        proxy = next(filter(None, map(os.environ.get, (own, own.upper(), "all_proxy", "ALL_PROXY"))), "")
    # A proxy on another machine cannot reach a server on this one.
    return "" if is_loopback(url) and not is_loopback(proxy) else proxy
