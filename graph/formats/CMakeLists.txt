find_package(Protobuf REQUIRED)
find_package(ZLIB REQUIRED)
find_package(LibLZMA REQUIRED)

copyproof_library(formats)
target_link_libraries(copyproof_formats PUBLIC copyproof::graph
                      PRIVATE protobuf::libprotobuf ZLIB::ZLIB LibLZMA::LibLZMA)
target_sources(copyproof_formats PRIVATE ge/copy_types.cc ge/digests.cc ge/doubts.cc ge/output_list.cc
                                         ge/port_names.cc ge/torchair.cc)

set(generated ${PROJECT_BINARY_DIR}/generated)
set(schema ${generated}/graph/formats/ge_ir.pb)
file(MAKE_DIRECTORY ${generated})
add_custom_command(OUTPUT ${schema}.h ${schema}.cc
                   COMMAND protobuf::protoc --cpp_out=${generated} graph/formats/ge_ir.proto
                   WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                   DEPENDS ge_ir.proto VERBATIM)
target_sources(copyproof_formats PRIVATE ${schema}.h ${schema}.cc)
target_include_directories(copyproof_formats SYSTEM PRIVATE ${generated})
set_source_files_properties(${schema}.cc PROPERTIES COMPILE_OPTIONS -w)
