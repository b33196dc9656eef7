"""Make a 3-D printed arm point at things."""

from pkgutil import extend_path

# A source tree on the path would otherwise hide the generated msg, srv and action packages.
__path__ = extend_path(__path__, __name__)
