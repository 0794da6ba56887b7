parotidseg_build(ParotidSeg SCRIPTS ParotidSeg.py FOLDERS ParotidSegSlicer Resources Scripts OPTIONS WITH_GENERIC_TESTS)

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT ParotidSeg.py)
endif()
