"""LMM: what the graph of ties says of home (thesis, chapter 3).

The thesis's rule is `landmarks`. The default goes `network`, `diffusion`, `signals`, `ranker`,
`scores`. Both end as the `ties` that a model stores.
"""
