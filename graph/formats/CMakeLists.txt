copyproof_library(formats)
target_link_libraries(copyproof_formats PUBLIC copyproof::graph
                      PRIVATE protobuf::libprotobuf ZLIB::ZLIB LibLZMA::LibLZMA Iconv::Iconv)
file(GLOB parts CONFIGURE_DEPENDS bytes/*.cc ge/*.cc notation/*.cc)
list(FILTER parts EXCLUDE REGEX built_in_operators) # It is part of copyproof::graph.
target_sources(copyproof_formats PRIVATE ${parts})

set(generated ${PROJECT_BINARY_DIR}/generated)
set(schema ${generated}/graph/formats/ge/ge_ir.pb)
file(MAKE_DIRECTORY ${generated})
add_custom_command(OUTPUT ${schema}.h ${schema}.cc
                   COMMAND protobuf::protoc --cpp_out=${generated} graph/formats/ge/ge_ir.proto
                   WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                   DEPENDS ge/ge_ir.proto VERBATIM)
target_sources(copyproof_formats PRIVATE ${schema}.h ${schema}.cc)
target_include_directories(copyproof_formats SYSTEM PRIVATE ${generated})
set_source_files_properties(${schema}.cc PROPERTIES COMPILE_OPTIONS -w)
