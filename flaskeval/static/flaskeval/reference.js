const place = document.getElementById("reference");

// Swagger UI's dark styles follow a class, and the site's follow the system.
const dark = matchMedia("(prefers-color-scheme: dark)");
const followScheme = () => document.documentElement.classList.toggle("dark-mode", dark.matches);
dark.addEventListener("change", followScheme);
followScheme();

SwaggerUIBundle({
  domNode: place,
  url: place.dataset.schema,
  deepLinking: false, // It puts a link inside each button, which screen readers cannot reach.
  tagsSorter: "alpha",
  defaultModelsExpandDepth: -1,
  validatorUrl: null, // Otherwise it asks an outside service.
  requestInterceptor(request) {
    request.headers["X-CSRFToken"] = place.dataset.csrf;
    return request;
  },
});
