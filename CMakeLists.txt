cmake_minimum_required(VERSION 3.16.3...3.28 FATAL_ERROR)
project(ParotidSeg)

# Before publishing, replace example.invalid. The catalogue reads these lines as text, so they cannot use variables.
set(EXTENSION_HOMEPAGE "https://example.invalid/SlicerParotidSeg")
set(EXTENSION_CONTRIBUTORS "The ParotidSeg contributors")
set(EXTENSION_DESCRIPTION "Outlines the parotid glands on head-and-neck planning CT. Research software: a clinician must review every contour.")
set(EXTENSION_ICONURL "https://example.invalid/SlicerParotidSeg/raw/main/Resources/ParotidSeg.png")
set(EXTENSION_SCREENSHOTURLS "https://example.invalid/SlicerParotidSeg/raw/main/Resources/Screenshot.png")
set(EXTENSION_DEPENDS "NA")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

# Install the given folders of the current source directory: Python files as scripts, the rest as resources.
function(parotidseg_build name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "SCRIPTS;FOLDERS;OPTIONS")
  list(TRANSFORM ARG_FOLDERS APPEND "/*")
  file(GLOB_RECURSE resources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" ${ARG_FOLDERS})
  list(FILTER resources EXCLUDE REGEX "/(__pycache__|\\.)")
  set(scripts ${ARG_SCRIPTS} ${resources})
  list(FILTER scripts INCLUDE REGEX "\\.py$")
  list(FILTER resources EXCLUDE REGEX "\\.py$")
  slicerMacroBuildScriptedModule(NAME ${name} SCRIPTS ${scripts} RESOURCES ${resources} ${ARG_OPTIONS})
endfunction()

# From this directory, so that the paths start with ParotidSegLib/ and the package lands beside the module.
parotidseg_build(ParotidSegLib FOLDERS ParotidSegLib)
add_subdirectory(ParotidSeg)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
