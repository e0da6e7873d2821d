sources += files(
  'atlas.c',
  'descriptors.c',
  'merge.c',
  'merge_scores.c',
  'oversegment.c',
  'region_graph.c',
  'regions.c',
  'variances.c',
)
