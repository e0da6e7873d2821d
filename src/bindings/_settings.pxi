# The default method's settings, and the supply of extra features that they may hold.


cdef class Supply:
    """Lets the core call `fetch(image, z)`, which gives float32 (h, w, F) and its two steps."""

    cdef texseg_extra_features view
    cdef texseg_feature_grid last
    cdef Context context
    cdef object fetch, values
    cdef bytes recipe

    def __cinit__(self, Context context, fetch, bytes recipe, size_t grid, size_t halo):
        self.context, self.fetch, self.recipe = context, fetch, recipe
        self.view.size = sizeof(texseg_extra_features)
        self.view.supply = supply_grid
        self.view.user = <void *>self
        self.view.recipe = self.recipe
        self.view.grid, self.view.halo = grid, halo


cdef const texseg_feature_grid *supply_grid(void *user, size_t image, size_t z) noexcept with gil:
    cdef Supply supply = <Supply>user
    try:
        supply.values = None
        values, steps = supply.fetch(image, z)
        supply.values = values
        supply.last.size = sizeof(texseg_feature_grid)
        supply.last.shape, supply.last.n_features = (1, *values.shape[:2]), values.shape[2]
        supply.last.step = (1, *steps)
        supply.last.values = address(values)
        supply.last.strides = [0] + [stride // 4 for stride in values.strides[:2]]
        supply.last.feature_stride = values.strides[2] // 4
    except BaseException as error:
        supply.context.interruption = error
        return NULL
    return &supply.last


cdef const texseg_extra_features *extra_of(dict fields) except? NULL:
    """The caller keeps `fields` alive."""
    cdef Supply supply = fields.get("extra_features")
    return NULL if supply is None else &supply.view


cdef texseg_texture_settings texture_settings(dict fields) except *:
    cdef texseg_texture_settings s
    s.size = sizeof(s)
    s.n_classes, s.max_classes = fields["n_classes"], fields["max_classes"]
    s.scale, s.smoothness, s.min_size = fields["scale"], fields["smoothness"], fields["min_size"]
    s.ignore_brightness = fields["ignore_brightness"]
    s.value_low, s.value_high = fields["value_low"], fields["value_high"]
    s.extra_features = extra_of(fields)
    return s


cdef texseg_predict_settings predict_settings(dict fields) except *:
    cdef texseg_predict_settings s
    s.size = sizeof(s)
    s.value_low, s.value_high = fields["value_low"], fields["value_high"]
    s.min_size, s.reject_unknown = fields["min_size"], fields["reject_unknown"]
    s.inner_z, s.inner_depth = fields["inner_z"], fields["inner_depth"]
    s.inner_y, s.inner_height = fields["inner_y"], fields["inner_height"]
    s.inner_x, s.inner_width = fields["inner_x"], fields["inner_width"]
    s.extra_features = extra_of(fields)
    return s
