"""Sequence logos from users' inputs: loading, background matching and stabilised heights.

The imports are lazy, so that the report can use `deme.logos.log_ratios` without the loaders.
"""

lazy from deme.logos.api import logo, logo_sheet
lazy from deme.logos.figures import Logo, LogoSheet
lazy from deme.logos.options import Options

__all__ = ["Logo", "LogoSheet", "Options", "logo", "logo_sheet"]
