"""Chooses between jaxlib's sources and a prebuilt wheel."""

def if_building_jaxlib(if_building, if_not_building = [Label("//third_party/prebuilt_jaxlib")]):
    """Selects on --//jax:build_jaxlib.

    Args:
      if_building: the value when jaxlib is built from source.
      if_not_building: the value otherwise; by default, the prebuilt wheel.

    Returns:
      A `select`.
    """
    return select({
        Label("//jax:enable_jaxlib_build"): if_building,
        "//conditions:default": if_not_building,
    })

# For `target_compatible_with`: skips a target that needs a compiler when there is none.
FROM_SOURCE = if_building_jaxlib([], [Label("@platforms//:incompatible")])
