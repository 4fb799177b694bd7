from hypothesis import settings


def examples(share):
    """Settings for a multiple of the profile's number of examples."""
    return settings(max_examples=max(1, int(settings.default.max_examples * share)))
