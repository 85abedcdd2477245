// Asking the server, with the key of this page's address.
"use strict";

const KEY = new URLSearchParams(location.search).get("key");

// The server's response. A refusal throws an Error with its message.
async function request(path, { method, body, json } = {}) {
  const url = new URL(path, location.origin);
  url.searchParams.set("language", document.documentElement.lang);
  const content = json === undefined ? body : JSON.stringify(json);
  const response = await fetch(url, { method: method ?? (content ? "POST" : "GET"), body: content, headers: { "X-Key": KEY } });
  if (response.ok) return response;
  const isJson = response.headers.get("Content-Type")?.includes("json");
  throw new Error(isJson ? (await response.json()).error : await response.text());
}

const api = async (path, options) => (await request(path, options)).json();
