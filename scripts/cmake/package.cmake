# What `cmake --install` and CPack put out. docs/library.md describes the libraries and these headers.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

function(copyproof_install name)
  install(TARGETS copyproof_${name} EXPORT copyproof INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/copyproof)
  foreach(header ${ARGN})
    cmake_path(GET header PARENT_PATH folder)
    install(FILES ${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/copyproof/${folder})
  endforeach()
endfunction()

copyproof_install(graph graph/attribute_names.h graph/deletion.h graph/error.h graph/graph.h graph/node.h
                  graph/operators.h graph/options.h graph/traversal.h)
copyproof_install(formats graph/formats/effects.h graph/formats/io.h graph/formats/notation.h)
copyproof_install(reference reference/decision.h reference/pass.h)
copyproof_install(verifier verifier/prover.h verifier/settings.h verifier/verdict.h)
copyproof_install(explain explain/explanation.h)
copyproof_install(fuzz fuzz/choices.h fuzz/generator.h fuzz/differential/differential.h fuzz/differential/finding.h
                  fuzz/differential/specimens.h fuzz/differential/subject.h fuzz/differential/trial.h
                  fuzz/differential/wait_limit.h)

install(TARGETS copyproof EXPORT copyproof COMPONENT command)  # The wheel takes this alone.
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/copyproof)
install(EXPORT copyproof NAMESPACE copyproof:: FILE copyproof-targets.cmake DESTINATION ${config_folder})
write_basic_package_version_file(copyproof-config-version.cmake COMPATIBILITY SameMajorVersion)
configure_file(scripts/cmake/copyproof-config.cmake.in package/copyproof-config.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/copyproof-config.cmake ${PROJECT_BINARY_DIR}/copyproof-config-version.cmake
        DESTINATION ${config_folder})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The copyproof developers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Graphviz draws the pictures. The rest is for programs that link the libraries.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "graphviz, pkg-config, libz3-dev, libprotobuf-dev, zlib1g-dev, \
liblzma-dev, libfmt-dev, libexpected-dev, nlohmann-json3-dev")
include(CPack)
