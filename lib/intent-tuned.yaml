# `surestep tune --out` sets this profile's values.
profiles:
  tuned:
    vars:
      shots: 4
