project('segment', 'c')

# Found through pkg-config, or else built from a copy in subprojects/texseg.
executable('segment', 'segment.c', dependencies: dependency('texseg'))
