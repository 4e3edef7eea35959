tflpipe_shipped_plugin(optimize tflpipe_transform Boost::headers)
# Boost.Graph's `get` would hide the one that disjoint_sets needs in regions.cpp.
set_source_files_properties(layout/min_cut.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
