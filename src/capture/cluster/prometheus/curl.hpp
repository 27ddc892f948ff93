// libcurl, loaded by the one command that needs it. With the thirty libraries that it brings on Debian, linking it
// would add 8 ms and 6 MB to every start. gpuwhy's own empty library links to it, so that packaging tools bundle it.
#pragma once

#include <curl/curl.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "capture/shared_library.hpp"

namespace gpuwhy {

class Curl {
  Symbol need(const char* name) const {
    if (void* address = library_.find<void>(name)) return {address};
    throw Error("cannot load libcurl: " + (library_ ? std::string("it lacks ") + name : library_.failure()),
                "install or copy gpuwhy with its lib folder", Exit::unavailable);
  }
  SharedLibrary library_{own_library("libgpuwhy_curl.so")};

 public:
  decltype(curl_easy_init)* easy_init = need("curl_easy_init");
  decltype(curl_easy_cleanup)* easy_cleanup = need("curl_easy_cleanup");
  decltype(curl_easy_setopt)* easy_setopt = need("curl_easy_setopt");
  decltype(curl_easy_perform)* easy_perform = need("curl_easy_perform");
  decltype(curl_easy_getinfo)* easy_getinfo = need("curl_easy_getinfo");
  decltype(curl_easy_escape)* easy_escape = need("curl_easy_escape");
  decltype(curl_slist_append)* slist_append = need("curl_slist_append");
  decltype(curl_slist_free_all)* slist_free_all = need("curl_slist_free_all");
  decltype(curl_url)* url = need("curl_url");
  decltype(curl_url_cleanup)* url_cleanup = need("curl_url_cleanup");
  decltype(curl_url_set)* url_set = need("curl_url_set");
  decltype(curl_url_get)* url_get = need("curl_url_get");
  decltype(curl_getdate)* getdate = need("curl_getdate");
  decltype(curl_free)* free = need("curl_free");
};

}  // namespace gpuwhy
