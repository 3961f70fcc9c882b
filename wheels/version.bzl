"""The version that the wheels carry."""

VERSION = "0.4.27.1"

# Marks the wheels as ours. It also keeps them off PyPI, which refuses local versions.
LOCAL_VERSION = "forge"
